"""The pages of the viewer. Their addresses are not a public interface."""
