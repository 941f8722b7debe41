# SPDX-License-Identifier: GPL-2.0-or-later
# Asks the devices on the PCI bus what only they can say, where the XML leaves a question open. Such
# a read can wake a card or block, so a healthy node gets none. It runs as one program with xml.awk,
# which calls ask_bus() at its end, and it takes these variables:
#   folder   /sys/bus/pci/devices
#   gpus     the addresses of NVIDIA's GPUs on the bus, separated by spaces
#   bridges  those of the InfiniBand functions, if no fabric manager runs and no NVSwitch is known

# As sysfs spells it, less the zeros at the start: the domain of nvidia-smi has more of them.
function short_address(text) {
    text = tolower(text)
    if (!match(text, /[0-9a-f]+:[0-9a-f]+:[0-9a-f]+\.[0-7]/))
        return ""
    text = substr(text, RSTART, RLENGTH)
    sub(/^0+/, "", text)
    return text
}

# Gets each line that has no process name in it.
function watch_bus(tag) {
    if (substr(tag, 1, 8) == "<gpu id=")
        shown[short_address(tag)] = 1
    else if (substr(tag, 1, 19) == "Unable to determine")
        unreachable[short_address(tag)] = any_lost = 1
    else if (tag == "<state>Completed</state>")
        has_fabric = 1
    else if (tag ~ /^<product_name>.* G[BH][0-9]/)
        in_rack = 1
}

# A GPU that has fallen off the bus can stay in sysfs. Its configuration space then reads all ones.
function is_dead(file,    line, dead) {
    dead = (getline line < file) > 0 && substr(line, 1, 2) == "\377\377"
    close(file)
    return dead
}

function manages_switch(file,    line, found) {
    while (!found && (getline line < file) > 0)
        found = index(line, "SW_MNG")
    close(file)
    return found
}

# After status 0 or 6 the XML has every GPU that nvidia-smi knows.
function ask_bus(status,    list, i, address) {
    for (i = split(gpus, list, " "); i > 0; i--) {
        address = short_address(list[i])
        if (address in unreachable || (!any_lost && status ~ /^[06]$/ && !(address in shown))) {
            if (is_dead(folder "/" list[i] "/config"))
                print "<dead_on_bus>" list[i] "</dead_on_bus>"
        }
    }
    for (i = has_fabric && !in_rack ? split(bridges, list, " ") : 0; i > 0; i--) {
        if (manages_switch(folder "/" list[i] "/vpd")) {
            print "<nvswitch_bridge/>"
            return
        }
    }
}
