description: Holds out the families spiral, scroll, thermostat.
kind: forecast
domain: dynamics
level: system
shift: structural
train:
  system: [Aizawa, ArnoldBeltramiChildress, ArnoldWeb, AtmosphericRegime, BeerRNN,
    BelousovZhabotinsky, BickleyJet, Blasius, BlinkingRotlet, BlinkingVortex, BurkeShaw,
    CaTwoPlus, CaTwoPlusQuasiperiodic, CellCycle, Chen, ChenLee, CircadianRhythm,
    CoevolvingPredatorPrey, CoupledWilsonCowan, Dadras, DequanLi, DoubleGyre,
    DoublePendulum, DrivenJansenRit, DrivenPendulum, DrivenWilsonCowan, Duffing,
    ExcitableCell, Finance, FitzHughNagumo, FluidTrampoline, ForcedBrusselator,
    ForcedFitzHughNagumo, ForcedVanDerPol, GlycolyticOscillation, GuckenheimerHolmes,
    Hadley, HastingsPowell, HenonHeiles, HindmarshRose, HindmarshRoseNeuron, Hopfield,
    HyperBao, HyperCai, HyperJha, HyperLorenz, HyperPang, HyperQi, HyperWang, HyperXu,
    HyperYan, HyperYangChen, IkedaDelay, InteriorSquirmer, IsothermalChemical,
    ItikBanksTumor, JansenRit, KaiserOscillator, KawczynskiStrizhak, Laser,
    LeechInterneuron, LiSprott, LidDrivenCavityFlow, LiuChen, Lorenz, Lorenz84,
    Lorenz96, LorenzBounded, LorenzCoupled, LorenzStenflo, LuChen, LuChenCheng,
    MacArthur, MackeyGlass, NewtonLiepnik, NuclearQuadrupole, OscillatingFlow,
    PehlivanWei, PiecewiseCircuit, Qi, QiChen, RabinovichFabrikant, RayleighBenard,
    RikitakeDynamo, Rucklidge, Sakarya, SaltonSea, SanUmSrisuchinwong, ScrollDelay,
    ShimizuMorioka, SprottB, SprottC, StickSlipOscillator, Thomas, ThomasLabyrinth,
    ThreeNeuronHopfield, Torus, Tsucs2, TurchinHanski, VallisElNino, VossDelay, WangSun,
    YuWang, YuWang2, ZhouChen]
test:
  system: [AnishchenkoAstakhov, Arneodo, Bouali, Bouali2, CellularNeuralNetwork, Chua, Colpitts,
    Coullet, CoupledRossler, GenesioTesi, Halvorsen, HyperRossler, JerkCircuit,
    LossyChua, MooreSpiegel, MultiChua, NoseHoover, Rossler, SprottA, SprottD, SprottE,
    SprottF, SprottG, SprottH, SprottI, SprottJ, SprottJerk, SprottK, SprottL, SprottM,
    SprottMore, SprottN, SprottO, SprottP, SprottQ, SprottR, SprottS, SprottTorus,
    SprottWangChen, WindmiReduced]
training_windows: 8
