"""Claims and proofs, written as certificates, manifests and signatures."""
