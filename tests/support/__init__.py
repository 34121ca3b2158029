"""What tests share: brute-force twins, small models and cases. There are no tests here."""
