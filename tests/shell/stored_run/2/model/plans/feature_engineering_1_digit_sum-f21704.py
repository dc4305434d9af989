"""The sum of the code's digits."""

from sklearn.preprocessing import FunctionTransformer


def add(X):
    return X.assign(digits=X["code"].map(lambda code: sum(map(int, str(int(code))))))


def build(task):
    return FunctionTransformer(add)
