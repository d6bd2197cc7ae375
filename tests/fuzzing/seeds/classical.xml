<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE TEI [<!ENTITY ae "æ">]>
<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><titleStmt><title>Sample</title></titleStmt>
<listWit><witness xml:id="M"><abbr>M</abbr> Medicean <origDate notBefore="0400" notAfter="0500"/><witness xml:id="Mac"/></witness>
<listWit xml:id="fam"><witness xml:id="P"/><witness xml:id="R" n="3"/></listWit>
<witness xml:id="γ">The source of P and R</witness><witness xml:id="V"/><witness xml:id="unused"/></listWit></teiHeader>
<text><body><div n="1"><milestone unit="chapter" n="1"/>
<l n="1"><app type="lexical"><lem>c&ae;lo</lem><rdg wit="#fam">celo</rdg><rdg wit="#Mac" type="orthographic">cello</rdg><rdg source="#Heyne">solo</rdg></app>
<app><lem wit="#M #P">et <app><lem>terra</lem><rdg wit="#P"><hi rend="italic">om</hi></rdg></app></lem><rdg wit="cett."/></app></l>
<l n="2"><app><rdg wit="#V"><witStart/></rdg></app>
<app loc="2"><lem>arma</lem><rdgGrp type="spelling"><rdg wit="#γ" xml:id="r1">ar<unclear>m</unclear>ma</rdg><rdg wit="M, R" hand="#m2">har<supplied>ma</supplied></rdg></rdgGrp>
<witDetail wit="#R" target="#r1">a.c.</witDetail><rdg wit="#V"><gap reason="illegible"/></rdg><note>See <ref target="#x"/></note></app>
<app><lem><lacunaStart wit="#P"/><choice><sic>uir</sic><corr>vir</corr></choice></lem><rdg>uiri</rdg><wit>R V</wit></app></l>
</div></body></text></TEI>
