name: joblib
plugin: joblib
jobs: 2
options:
  n_jobs: ${launcher.jobs}
