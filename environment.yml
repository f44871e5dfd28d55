# From the top of the checkout: micromamba create -f environment.yml (or conda env create)
name: xnorm
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - pip
  - jupyterlab
  - papermill
  - nbconvert
  - pandas>=3
  - numpy>=2
  - scipy
  - scikit-learn>=1.8
  - matplotlib-base
  - seaborn
  - statsmodels
  - numba
  - pyarrow
  - pytest
  - nbval
  - pip:
      # pip adds the rest, XGBoost's small CPU build among them.
      - -e .[dev,dask]
