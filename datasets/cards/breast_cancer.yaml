sklearn: breast_cancer
task: binary
metric: roc_auc
description: Tell malignant breast tumours from benign ones by the shape of their cell nuclei.
source: Breast Cancer Wisconsin (Diagnostic), UCI repository; comes with scikit-learn
