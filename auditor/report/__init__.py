"""Every sentence, table, picture and page that presents results."""
