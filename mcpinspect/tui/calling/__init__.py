"""Making requests from the interface: the picker, the form built from a schema, and sending a call again."""
