"""The paper's study as data: its runs, their results, and the report made from them."""
