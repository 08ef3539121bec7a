"""Figures as documents: sentences, and tables of unformatted values. All the wording of a result is here."""
