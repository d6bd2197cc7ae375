"""The tree type, tree searches, consensus and comparison."""
