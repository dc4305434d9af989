description: 'One small table for each kind of task. They come with scikit-learn: no account, no network.'
tables:
- breast_cancer
- wine
- diabetes
