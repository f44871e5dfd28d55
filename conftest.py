"""Settings for every test, doctest and notebook that pytest runs."""

import os

os.environ["TQDM_DISABLE"] = "1"  # progress bars depend on timing, so nbval cannot compare them
os.environ.pop("XNORM_OUTPUT", None)
