# @summary Which cluster a client may join once its servers have failed: only their replacement, or any that its targets name.
type Consul_join::Follow = Enum['replacement', 'any']
