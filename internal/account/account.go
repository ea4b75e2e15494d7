// Package account knows this host's Unix users.
package account

import (
	"os/user"
	"strconv"
)

// Anyone stands for the users, other than its owner, who may write to a file.
const Anyone = -1

// Account is a user, with its groups.
type Account struct {
	UID, GID   int
	Groups     []uint32
	Name, Home string
}

// Lookup takes a name or a number. A number that has no entry stands for a user in the group nogroup.
func Lookup(nameOrID string) (Account, error) {
	const nogroup = 65534
	lookup := user.Lookup
	uid, notNumber := strconv.Atoi(nameOrID)
	if notNumber == nil {
		lookup = user.LookupId
	}
	entry, err := lookup(nameOrID)
	switch {
	case err != nil && notNumber == nil:
		return Account{UID: uid, GID: nogroup, Name: nameOrID, Home: "/"}, nil
	case err != nil:
		return Account{}, err
	}
	a := Account{Name: entry.Username, Home: entry.HomeDir}
	a.UID, err = strconv.Atoi(entry.Uid)
	if err != nil {
		return Account{}, err
	}
	groups, _ := entry.GroupIds()
	a.Groups = GroupIDs(groups)
	a.GID, err = strconv.Atoi(entry.Gid)
	return a, err
}

// Name gives "the user NAME", for a message.
func Name(uid int) string {
	a, _ := Lookup(strconv.Itoa(uid))
	return "the user " + a.Name
}

// GroupIDs takes names or numbers, and leaves out a name that this host does not know.
func GroupIDs(namesOrIDs []string) (gids []uint32) {
	for _, group := range namesOrIDs {
		gid, err := strconv.ParseUint(group, 10, 32)
		if err != nil {
			entry, unknown := user.LookupGroup(group)
			if unknown != nil {
				continue
			}
			gid, _ = strconv.ParseUint(entry.Gid, 10, 32)
		}
		gids = append(gids, uint32(gid))
	}
	return gids
}
