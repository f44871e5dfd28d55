"""Files from salmon, kallisto, RSEM, StringTie and STAR."""

from xnorm.io.layouts.base import Layout

LAYOUTS: list[Layout] = []
