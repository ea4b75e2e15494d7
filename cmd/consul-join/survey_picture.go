package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/emicklei/dot"

	"github.com/consul-join/consul-join/join"
)

var pictures = map[format]func(join.SurveyReport) string{"dot": drawDOT, "mermaid": drawMermaid}

const (
	inkRed    = "#c62828"
	inkGrey   = "#757575"
	fillPlain = "#ffffff"
	fillGold  = "#ffe082"
	fillRed   = "#ffebee"
	fillPool  = "#f5f7fa"
)

// pen is what differs between the two formats.
type pen struct {
	// label makes lines of text from anywhere into a label that holds nothing but text.
	label func(lines ...string) string
	box   func(root *dot.Graph, id, label string) *dot.Graph
	node  func(n dot.Node, ink, fill string)
	edge  func(e dot.Edge, broken, bothWays bool)
}

func drawDOT(report join.SurveyReport) string {
	p := pen{
		// The library quotes the rest. Graphviz reads entities even in a quoted string.
		label: func(lines ...string) string {
			return encodeLines(lines, "\n", "&#%d;", func(r rune) bool { return r != '&' && unicode.IsPrint(r) })
		},
		box: func(root *dot.Graph, id, label string) *dot.Graph {
			box := root.Subgraph(id, dot.ClusterOption{}).Label(label)
			box.Attrs("style", "rounded,filled", "fillcolor", fillPool, "color", inkGrey, "fontname", "Helvetica", "fontcolor", "black", "margin", "14")
			return box
		},
		node: func(n dot.Node, ink, fill string) {
			n.Attrs("shape", "box", "style", "rounded,filled", "color", ink, "fillcolor", fill, "fontname", "Helvetica", "fontsize", "11")
		},
		edge: func(e dot.Edge, broken, bothWays bool) {
			e.Attr("color", inkGrey)
			if broken {
				e.Attrs("color", inkRed, "style", "dashed", "penwidth", "2", "constraint", "false")
			}
			if bothWays {
				e.Attr("dir", "both")
			}
		},
	}
	graph := p.draw(report)
	if codes := findingCodes(report); codes != "" {
		graph.Attrs("label", codes, "labelloc", "t", "fontname", "Helvetica", "fontcolor", inkRed)
	}
	return graph.String()
}

func drawMermaid(report join.SurveyReport) string {
	p := pen{
		// Mermaid reads HTML, Markdown, icons, maths and its own directives in a label, so all punctuation goes as entities.
		label: func(lines ...string) string {
			return encodeLines(lines, ", ", "#%d;", func(r rune) bool {
				return unicode.IsLetter(r) && r <= unicode.MaxLatin1 || strings.ContainsRune("0123456789 .,-", r)
			})
		},
		box: func(root *dot.Graph, id, label string) *dot.Graph { return root.Subgraph(id).Label(`"` + label + `"`) },
		node: func(n dot.Node, ink, fill string) {
			n.Attr("style", fmt.Sprintf("fill:%s,stroke:%s,color:black", fill, ink))
		},
		edge: func(e dot.Edge, broken, bothWays bool) {
			if broken {
				e.Attrs("link", "-.->", "linkStyle", "stroke:"+inkRed+",stroke-width:2px")
			}
			if bothWays {
				e.Attr("link", "<-.->")
			}
		},
	}
	graph := p.draw(report)
	if codes := findingCodes(report); codes != "" {
		p.node(graph.Node("findings").Label(p.label(codes)), inkRed, fillRed)
	}
	return dot.MermaidFlowchart(graph, dot.MermaidTopDown)
}

// encodeLines escapes as for a terminal, and then writes what is not plain as an entity.
func encodeLines(lines []string, between, entity string, plain func(rune) bool) string {
	var label strings.Builder
	for i, line := range lines {
		if i > 0 {
			label.WriteString(between)
		}
		for _, r := range escape(line) {
			if plain(r) {
				label.WriteRune(r)
			} else {
				fmt.Fprintf(&label, entity, r)
			}
		}
	}
	return label.String()
}

func findingCodes(report join.SurveyReport) string {
	var codes []string
	for _, finding := range report.Findings {
		if !slices.Contains(codes, string(finding.Code)) {
			codes = append(codes, string(finding.Code))
		}
	}
	return strings.Join(codes, ", ")
}

func (p pen) draw(report join.SurveyReport) *dot.Graph {
	root := dot.NewGraph(dot.Directed)
	boxes := 0
	for i, pool := range report.Pools {
		nodes := map[string]dot.Node{}
		for _, part := range byDatacenter(pool, report.Pool) {
			boxes++
			id, title := fmt.Sprintf("pool%03d", boxes), poolTitle(part, join.LAN) // the library sorts by the ID
			if report.Pool == join.WAN && len(report.Pools) > 1 {
				title += fmt.Sprintf(", in WAN pool %d", i+1)
			}
			box := p.box(root, id, p.label(title+": "+leadership(part), memberCounts(part.Members)))
			for j, server := range part.Servers {
				nodes[server.Name] = box.Node(fmt.Sprintf("%s server%03d", id, j))
				p.drawServer(nodes[server.Name], server, pool)
			}
			if report.Pool == join.LAN {
				p.drawClients(box.Node(id+" ~clients"), pool)
			}
		}
		// The root holds every edge, because Mermaid styles them by their number in the whole chart.
		for _, server := range pool.Servers {
			if leader, known := nodes[server.Follows]; known && server.Follows != server.Name {
				p.edge(root.Edge(leader, nodes[server.Name]), false, false)
			}
		}
		if pool.Reach != nil {
			p.drawBrokenPaths(root, nodes, pool.Reach.Paths)
		}
	}
	return root
}

// byDatacenter splits a WAN pool, whose members are all servers and come in the order of their datacenters.
func byDatacenter(pool join.PoolReport, kind join.Pool) (parts []join.PoolReport) {
	if kind == join.LAN || len(pool.Servers) == 0 {
		return []join.PoolReport{pool}
	}
	for i, s := range pool.Servers {
		if i == 0 || s.Datacenter != pool.Servers[i-1].Datacenter {
			parts = append(parts, join.PoolReport{Datacenter: s.Datacenter})
		}
		part := &parts[len(parts)-1]
		part.Servers = append(part.Servers, s)
		if s.Leader {
			part.Leaders = append(part.Leaders, s.Name)
		}
		switch s.Status {
		case "alive", "leaving":
			part.Members.Alive++
		case "failed":
			part.Members.Failed++
		case "left":
			part.Members.Left++
		}
	}
	return parts
}

func (p pen) drawServer(node dot.Node, s join.ServerReport, pool join.PoolReport) {
	lines, ink, fill := []string{s.Name}, inkGrey, fillPlain
	if s.Address.IsValid() {
		lines = append(lines, s.Address.String())
	}
	switch role := raftRole(s); {
	case !s.Address.IsValid():
		lines, ink, fill = append(lines, "missing peer"), inkRed, fillRed
	case !isAlive(s):
		lines, ink, fill = append(lines, s.Status), inkRed, fillRed
	case pool.Reach != nil && slices.ContainsFunc(pool.Reach.Silent, func(m join.SilentMemberReport) bool { return m.Address == s.Address }):
		lines, ink, fill = append(lines, role+", silent"), inkRed, fillRed
	case s.Leader:
		lines, fill = append(lines, role), fillGold
	case s.RaftPeer != nil:
		lines = append(lines, role)
	}
	p.node(node.Label(p.label(lines...)), ink, fill)
}

func (p pen) drawClients(node dot.Node, pool join.PoolReport) {
	lines, ink := []string{fmt.Sprintf("%d clients", pool.Clients)}, inkGrey
	if pool.Clients == 1 {
		lines[0] = "1 client"
	}
	if pool.Reach != nil {
		silent := slices.DeleteFunc(slices.Clone(pool.Reach.Silent), func(m join.SilentMemberReport) bool {
			return slices.ContainsFunc(pool.Servers, func(s join.ServerReport) bool { return s.Address == m.Address })
		})
		if len(silent) > 0 {
			lines, ink = append(lines, fmt.Sprintf("%d silent", len(silent))), inkRed
		}
	}
	p.node(node.Label(p.label(lines...)), ink, fillPool)
}

func (p pen) drawBrokenPaths(root *dot.Graph, nodes map[string]dot.Node, paths []join.PathReport) {
	broken := map[[2]string]bool{}
	for _, path := range paths {
		broken[[2]string{path.From, path.To}] = path.State == join.PathLost || path.State == join.PathFailed
	}
	for _, path := range paths {
		if back := broken[[2]string{path.To, path.From}]; broken[[2]string{path.From, path.To}] && (!back || path.From < path.To) {
			p.edge(root.Edge(nodes[path.From], nodes[path.To]), true, back)
		}
	}
}
