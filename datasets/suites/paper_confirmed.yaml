description: The five tables that the SPIO paper is known to use. Four need a Kaggle account.
tables:
- titanic
- spaceship_titanic
- monsters
- house_prices
- boston
