# The TMVA tutorial's benchmark, on the UCI HIGGS sample (D. Whiteson, doi:10.24432/C5V312).
# Give the file with --set data.signal=FILE:sig_tree --set data.background=FILE:bkg_tree
task: classification
data:
  source: table
  signal: Higgs_data.root:sig_tree
  background: Higgs_data.root:bkg_tree
  test_fraction: 0.3          # 3000 + 3000, as in the tutorial
  validation_fraction: 0.05
features:                     # the seven masses, and ratios, which cuts on one at a time form badly
  - m_*
  - m_wwbb / m_wbb
  - m_wwbb / m_bb
  - m_wwbb / m_jlv
  - m_wwbb / m_jjj
  - m_wbb / m_bb
  - m_wbb / m_jlv
  - m_wbb / m_jjj
  - m_jjj / m_jj
model:                        # chosen, like the ratios, by 5-fold scores without the test events
  kind: xgboost
  n_estimators: 300
  early_stopping_rounds: null
  max_depth: 8
  learning_rate: 0.02
  subsample: 0.5
  colsample_bynode: 0.5
  min_child_weight: 10
  reg_lambda: 10
