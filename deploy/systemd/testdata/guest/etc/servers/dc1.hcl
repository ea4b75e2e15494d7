datacenter  = "dc1"
bind_addr   = "127.0.1.2"
client_addr = "127.0.1.2"
