"""`unmask ui`: `workbench` does the work on one photo, and `page` shows it with Gradio."""
