"""The genealogical method (CBGM): from local stemmata to the relations between witnesses."""
