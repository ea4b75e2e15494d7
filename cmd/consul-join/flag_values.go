package main

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// Each parser's error says what to give instead.

func parseText(text string) (string, error) { return text, nil }

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "1", "t", "true", "yes", "on":
		return true, nil
	case "0", "f", "false", "no", "off":
		return false, nil
	}
	return false, errors.New("give true or false")
}

func parseCount(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 0 {
		return 0, errors.New("give a whole number, 0 or more")
	}
	return count, nil
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("give a port from 1 to 65535")
	}
	return uint16(port), nil
}

func parseDuration(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, errors.New("give a duration with its unit, such as 500ms, 30s or 2m")
	}
	return duration, nil
}

func parsePause(text string) (time.Duration, error) {
	pause, err := parseDuration(text)
	if err == nil && pause < time.Millisecond {
		return 0, errors.New("give 1ms or more")
	}
	return pause, err
}

func parseDNSServer(text string) (netip.AddrPort, error) {
	if ip, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		return netip.AddrPortFrom(ip, 53), nil
	}
	server, err := netip.ParseAddrPort(text)
	if err != nil || server.Port() == 0 {
		return netip.AddrPort{}, errors.New("give an IP address, with or without a port, such as 192.0.2.53 or [2001:db8::53]:5353")
	}
	return server, nil
}

func parseNetwork(text string) (netip.Prefix, error) {
	if ip, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen()), nil
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return netip.Prefix{}, errors.New("give a network such as 192.0.2.0/24")
	}
	return network.Masked(), nil
}

func parseListenAddress(text string) (string, error) {
	if _, _, err := net.SplitHostPort(text); err != nil && text != "" {
		return "", errors.New("give HOST:PORT, such as 127.0.0.1:9377, or :9377 for every interface")
	}
	return text, nil
}

// appendEach adds the items of a list, separated by commas or white space.
func appendEach[T any](list *[]T, text string, parse func(string) (T, error)) error {
	items := strings.Fields(strings.ReplaceAll(text, ",", " "))
	if len(items) == 0 {
		return errors.New("give at least one, or leave the flag out")
	}
	for _, item := range items {
		value, err := parse(item)
		if err != nil {
			return err
		}
		*list = append(*list, value)
	}
	return nil
}
