data:
  path: parcels.csv
  separator: null
  decimal: null
  dates: null
  encoding: null
  header: null
  sheet: null
  target: late
  test: null
  task: null
  positive: null
  drop: []
  keep: []
  types: {}
  group: null
  time: null
  weight: null
  holdout: 0.0
  description: ''
metric: null
optimizer:
  name: s
  k: auto
  rank: 1
modules:
  candidates: 0
  preprocessing:
    enabled: true
    plans: []
  feature_engineering:
    enabled: true
    plans:
    - digit_sum.py
  model_selection:
    enabled: true
    plans: []
  tuning:
    enabled: true
    plans: []
search:
  rounds: 1
  planner: fixed
  catboost: true
budget:
  seconds: 40.0
  tokens: 200000
  usd: null
  memory_gb: null
llm:
  provider: none
  model: null
  base_url: null
  share: summary
  rounds: 2
  repairs: 5
  max_tokens: 8192
  temperature: null
  effort: null
  timeout: 300.0
  retries: 3
  concurrency: 4
  input_price: null
  output_price: null
  folder: null
  run: null
  unconfined: false
checks:
  gate: true
  forbidden_columns: []
  libraries: []
  latency_ms: null
  validators: []
preset: null
review: false
jobs: null
seed: 0
out: '2'
refit: true
resume: false
