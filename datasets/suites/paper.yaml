description: 'The SPIO paper''s twelve tables. The last seven are guesses: their cards say `unconfirmed`.'
tables:
- titanic
- spaceship_titanic
- monsters
- house_prices
- boston
- academic_success
- bank_churn
- obesity_risk
- plate_defect
- diamonds
- kc1
- sat11
