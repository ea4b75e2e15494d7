datacenter  = "dc2"
bind_addr   = "127.0.2.2"
client_addr = "127.0.2.2"
