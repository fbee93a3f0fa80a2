"""Files, pictures, video, stored models and downloads."""
