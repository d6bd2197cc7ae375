"""The local stemma editor, and the pages that show the effect of stemmata on coherence."""
