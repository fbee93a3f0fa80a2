"""`unmask ui`: `workbench` does the work on one photo, `server` is the Gradio app, and static/ its page."""
