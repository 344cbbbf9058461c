# sacctmgr ping greets in an older protocol.
try sacctmgr ping
