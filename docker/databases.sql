-- MLflow, its logins and Optuna each keep their own schema version, so none can share a database.
CREATE DATABASE mlflow;
CREATE DATABASE mlflow_auth;
CREATE DATABASE optuna;
