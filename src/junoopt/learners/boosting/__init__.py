"""How `kind: xgboost` is trained."""
