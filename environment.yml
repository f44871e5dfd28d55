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
  - pandas>=2.2.2
  - numpy>=2
  - scipy
  - scikit-learn>=1.8
  - matplotlib-base
  - seaborn
  - statsmodels
  - numba
  - pyarrow
  - xgboost
  - pytest
  - nbval
  - pip:
      # pip adds the rest.
      - -e .[dev,dask]
