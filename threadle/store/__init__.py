"""What threadle keeps in the config dir: graph files, settings and the journal."""
