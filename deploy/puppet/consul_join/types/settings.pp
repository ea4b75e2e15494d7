# @summary Flags of consul-join, by name and without the dashes. An array is for a flag that can be repeated.
type Consul_join::Settings = Hash[Pattern[/\A[a-z]+(-[a-z]+)*\z/], Variant[String[1], Integer, Boolean, Array[String[1]]]]
