# @summary Turns flags into the environment variables that stand for them.
# @api private
# @param flags Flags by name, without the dashes.
# @return The value of each variable, by its name.
function consul_join::variables(Hash[String, Data] $flags) >> Hash[String, String] {
  Hash($flags.map |$flag, $value| { ["CONSUL_JOIN_${flag.upcase.regsubst('-', '_', 'G')}", [$value].flatten.join(',')] })
}
