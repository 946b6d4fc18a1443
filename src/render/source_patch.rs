//! Changes to attributes as a unified diff of the C++.
