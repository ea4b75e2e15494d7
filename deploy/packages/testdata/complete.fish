# As complete.bash. Fish finds the script by itself, as it does on a host.
set fish_complete_path $argv[1]/usr/share/fish/vendor_completions.d
set PATH $argv[1]/usr/bin $PATH
for line in $argv[2..]
    echo (complete --do-complete $line | string replace --regex '\t.*' '')
end
