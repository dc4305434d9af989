"""The dtype of text: pandas 3's `str`, with NaN for a blank, or its forerunner under pandas 2.2.

Use it in place of "str", which under pandas 2 turns a blank into the word 'nan'.

>>> pd.Series([1.5, None]).astype(TEXT).tolist()
['1.5', nan]
"""

import numpy as np
import pandas as pd

TEXT = (
    pd.StringDtype("pyarrow_numpy")
    if pd.__version__.startswith("2.2.")
    else pd.StringDtype("pyarrow", na_value=np.nan)
)
