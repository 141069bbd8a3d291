"""Questions to fitted trees: SHAP values, permuted columns, and what out-of-bag rows say."""
