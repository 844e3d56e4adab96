"""How the anchored network reads text: sources as pieces, and targets as labels in a tree. All of it is learned."""
