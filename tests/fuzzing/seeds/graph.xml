<graphml><key id="t" attr.name="text"/><key id="r" attr.name="rank"/><key id="l" attr.name="is_lacuna"/><key id="w" attr.name="witness"/>
<key id="ws" attr.name="witnesses"/><key id="x" attr.name="extra"/><key id="k" attr.name="type"/><key id="n" attr.name="name"/>
<graph><data key="n">Sample</data><node id="s"/><node id="e"/><node id="1"><data key="t">in</data><data key="r">1</data></node>
<node id="2"><data key="t">caelo</data></node><node id="3"><data key="t">celo</data></node><node id="4"><data key="l">1</data></node>
<edge source="s" target="1"><data key="ws">A, B, C</data></edge><edge source="1" target="2"><data key="w">A</data></edge>
<edge source="1" target="3"><data key="w">B</data></edge><edge source="1" target="3"><data key="w">A</data><data key="x">(a.c.)</data></edge>
<edge source="1" target="4"><data key="w">C</data></edge><edge source="2" target="e"><data key="ws">[A]</data></edge>
<edge source="2" target="3"><data key="k">spelling</data></edge></graph></graphml>
