"""The local stack: moto, with the parts of SES and Lambda that moto does not play."""
