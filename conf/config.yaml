defaults:
  - _self_
  - scale: small
  - trainer: default
  - logger: csv
  - launcher: local
  - callbacks: null
  - data: null
  - model: null
  - scoring: null
  - experiment: null
  - override hydra/job_logging: null  # Planning uses none of these, and composing them takes time.
  - override hydra/hydra_logging: null
  - override hydra/help: null
  - override hydra/hydra_help: null
  - override hydra/output: null

version: 2  # Raise it when code that run ids leave out changes results, or when a setting is added.
seed: 0
runs: runs  # Runs go to RUNS/<experiment>/<scale>-s<seed>-<id>,
run_dir: null  # unless this names a folder.
keep_stored: false  # Keep or resume a stored run that has these settings and data, though other code trained it.
init_from: null  # Start from the weights of a run, a checkpoint or a model file.
callbacks: {}  # Further Lightning callbacks, each a `_target_` and its arguments.

needs: {}  # Experiments that must be trained first, or finished runs' folders, by role.
passes: {}  # Overrides that reach a role too, besides those that reach all.
checked_by: null  # The kind of a function that may refuse the run, before anything trains.
for_scoring: []  # Of a step that builds data: overrides with which it builds only the held-out part.
requires: []  # What the data must hold, such as wearers.
one_seed: false  # As a prerequisite, keep seed 0 and serve every seed of a table.
stand_ins: {}  # If one of these pretrained files is here, the experiment named with it serves instead.
exports: {}  # The parts that it gives a model file, and the network behind each.
files: {}  # Further folders that a run reads. Their contents are part of its id.
place: {}  # The table and row that asked for the run, for the logger.
validate: false  # Score the validation split too, in the run's validation/. Sweeps choose by it.
tables: {}  # Tables that this experiment joins as a row.

data:
  root: null  # One data set, or a parent of several. Without it, the built-in data.
  cache: true

scoring:
  kind: null
  protocol: wearlab
  needs: {}
  optional: []  # Roles that scoring does without when their data is absent.
  files: {}  # Further folders that scoring reads.
  data: {}  # Data settings that differ from training's.
