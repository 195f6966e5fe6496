# From the top of the checkout: conda env create -f environment.yml && conda activate rse
name: rse
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - distributed=2026.8.0
  - filelock=4.2.0
  - hypothesis=6.170.1
  - ipykernel=7.4.0
  - ipython=9.17.1
  - ipywidgets=8.1.9
  - jinja2=3.1.6
  - joblib=1.6.0
  - jupyter_client=8.10.0
  - jupyterlab=4.6.4
  - matplotlib-base=3.11.2
  - mpmath=1.4.1
  - mypy=2.3.0
  - nbclient=0.11.0
  - nbformat=5.11.1
  - nbval=0.11.0
  - numba=0.68.0
  - numpy=2.4.6
  - openpyxl=3.1.5
  - pandas=3.0.6
  - papermill=2.7.0
  - platformdirs=4.13.0
  - pytest=9.1.1
  - ruff=0.16.9
  - scikit-learn=1.9.1
  - scipy=1.17.1
  - seaborn=0.13.2
  - statsmodels=0.15.0
  - tqdm=4.70.1
  - pip:
      # conda-forge's build fails to import beside this statsmodels.
      - scikit-posthocs==0.19.0
      # conda-forge is behind on these.
      - cloudpickle==3.1.3
      - latex2mathml==3.81.1
      - markdown-it-py==4.4.0
      - mdit-py-plugins==0.8.0
      - narwhals==2.31.0
      - nbconvert==7.18.0
      - playwright==1.66.1
      - polars==2.2.0
      - pyarrow==27.0.0
      - pygments==2.21.1
      - python-calamine==0.11.0
      - threadpoolctl==3.8.0
      - -e .
