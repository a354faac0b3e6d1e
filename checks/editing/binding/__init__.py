"""`bind`: drafting claims from what a manuscript's headings and captions say."""
