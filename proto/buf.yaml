version: v2
lint:
  use: [STANDARD]
  # A reply has the shape of REST's, so one resource is the reply of several methods.
  except: [RPC_REQUEST_RESPONSE_UNIQUE, RPC_RESPONSE_STANDARD_NAME]
breaking:
  use: [FILE]
