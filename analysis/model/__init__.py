"""The data model: collations, selections, and the matrices that analyses work on."""
