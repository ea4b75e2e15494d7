node_name = "web"
data_dir  = "/var/lib/consul"
bind_addr = "127.0.0.10"
