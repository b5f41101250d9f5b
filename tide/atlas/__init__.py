"""The Smart Atlas: retrieval of similar images and videos, and what it learns from clinicians."""
