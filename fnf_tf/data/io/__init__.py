"""File formats to records, and records to spreadsheets."""
