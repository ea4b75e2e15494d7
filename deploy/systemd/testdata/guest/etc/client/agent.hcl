node_name = "web"
data_dir  = "/opt/consul"
bind_addr = "127.0.0.10"
